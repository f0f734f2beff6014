"""Searches as pure logic over a check callable."""
