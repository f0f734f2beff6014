"""Keep apart the tests to which a runner gives one name."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tm.model.tests import TestResult


def numbered(results: Iterable[TestResult]) -> Iterator[TestResult]:
    """Add ` (2)` to the second result with an id, and so on."""
    seen: Counter[str] = Counter()
    for result in results:
        seen[result.id] += 1
        yield result if seen[result.id] == 1 else result._replace(id=f"{result.id} ({seen[result.id]})")
