"""Maven and Gradle, offline, with the plugins and the JUnit that Debian ships."""

import os
import shutil
from pathlib import Path

import pytest

from checking import check, write_files
from support import need

REPOSITORY = "/usr/share/maven-repo"
QUICK_START = "JAVA_TOOL_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'"
CART = """
    package shop;
    import org.junit.*;
    public class CartTest {
        static int tries;
        @Test public void adds() {}
        @Test public void rounds() { Assert.assertEquals(11, 10); }
        @Test @Ignore("needs a database") public void later() {}
        @Test public void secondTry() { Assert.assertTrue(++tries > 1); }
    }
"""
STALE = '<testsuite><testcase classname="shop.Gone" name="old"><failure/></testcase></testsuite>'


def one_test(name, body=""):
    return f"package shop; public class {name} {{ @org.junit.Test public void adds() {{ {body} }} }}"


def pom(name, rest):
    own = f"<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>"
    return f"<project><modelVersion>4.0.0</modelVersion>{own}{rest}</project>"


def newest(plugin):
    versions = os.listdir(f"{REPOSITORY}/org/apache/maven/plugins/maven-{plugin}-plugin")
    version = max(versions, key=lambda text: [int(part) for part in text.split(".") if part.isdigit()])
    return f"<artifactId>maven-{plugin}-plugin</artifactId><version>{version}</version>"


@pytest.fixture
def java(project, sandbox):
    need(os.path.isdir(f"{REPOSITORY}/junit/junit/4.x"), "Debian's junit4 is missing")
    return project


def test_maven_modules_with_a_retry_a_crash_and_stale_reports(java):
    need(shutil.which("mvn") and os.path.isdir(f"{REPOSITORY}/org/apache/maven/surefire"), "Maven is missing")
    # Debian has no failsafe, which writes the same files as surefire into another folder.
    integration = """<executions><execution><id>it</id><goals><goal>test</goal></goals><configuration>
        <test>*IT</test><failIfNoSpecifiedTests>false</failIfNoSpecifiedTests>
        <reportsDirectory>target/failsafe-reports</reportsDirectory></configuration></execution></executions>"""
    # Debian's surefire waits ten seconds for each process that it starts, so only the crash gets one.
    parent = f"""<packaging>pom</packaging>
        <modules><module>cart</module><module>tax</module><module>crash</module></modules>
        <properties><forkCount>0</forkCount><maven.compiler.source>8</maven.compiler.source>
        <maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
        <version>4.x</version></dependency></dependencies>
        <build><pluginManagement><plugins><plugin>{newest("compiler")}</plugin>
        <plugin>{newest("resources")}</plugin><plugin>{newest("surefire")}</plugin></plugins></pluginManagement></build>"""
    child = "<parent><groupId>shop</groupId><artifactId>all</artifactId><version>1</version></parent>"
    files = {
        "pom.xml": pom("all", parent),
        "cart/pom.xml": pom("cart", child),
        "cart/src/test/java/shop/CartTest.java": CART,
        "cart/target/surefire-reports/TEST-shop.Gone.xml": STALE,
        "tax/pom.xml": pom(
            "tax",
            f"{child}<build><plugins><plugin>{newest('surefire')}{integration}</plugin></plugins></build>",
        ),
        "tax/src/test/java/shop/CartTest.java": one_test("CartTest"),
        "tax/src/test/java/shop/TaxIT.java": one_test("TaxIT"),
        "tax/src/test/resources/target/surefire-reports/TEST-shop.Gone.xml": STALE,
        "crash/pom.xml": pom("crash", f"{child}<properties><forkCount>1</forkCount></properties>"),
        "crash/src/test/java/shop/CrashTest.java": one_test("CrashTest", "System.exit(3);"),
    }
    write_files(java, files)
    options = f"-B -q -o --fail-at-end -Dmaven.repo.local={REPOSITORY} -Dsurefire.rerunFailingTestsCount=1"
    run = check(java, f"{QUICK_START} mvn {options} test", capture={"include": ["target/"]})
    assert run.statuses == {
        "cart: shop.CartTest#adds": "passed",
        "cart: shop.CartTest#rounds": "failed",
        "cart: shop.CartTest#later": "skipped",
        "cart: shop.CartTest#secondTry": "passed",
        "tax: shop.CartTest#adds": "passed",
        "tax: shop.TaxIT#adds": "passed",
    }, run.log
    assert (run.counts.complete, run.counts.skip_reason) == (False, "needs a database")
    rounds, source = run.results["cart: shop.CartTest#rounds"], "cart/src/test/java/shop/CartTest.java"
    assert (rounds.message, rounds.file, rounds.frames) == (
        "expected:<11> but was:<10>",
        source,
        (f"{source}:6",),
    )
    probe = check(java, f"{QUICK_START} mvn {options} test -pl cart,crash", only=[rounds])
    assert (set(probe.statuses), probe.counts.complete) == (
        {id for id in run.statuses if "cart:" in id},
        True,
    )


def test_gradle_projects(java):
    need(program := shutil.which("gradle"), "Gradle is missing")
    java.env["PATH"] = f"{Path(program).parent}:{java.env['PATH']}"
    build = """
        subprojects {
            apply plugin: 'java'
            def junit = files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
            sourceSets.test.compileClasspath += junit
            sourceSets.test.runtimeClasspath += junit
        }
    """
    files = {
        "settings.gradle": "include 'cart', 'tax'",
        "build.gradle": build,
        "cart/src/test/java/shop/CartTest.java": CART,
        "tax/src/test/java/shop/CartTest.java": one_test("CartTest"),
    }
    write_files(java, files)
    run = check(java, f"{QUICK_START} gradle --no-daemon --offline --continue test")
    assert run.statuses == {
        "cart: shop.CartTest.adds": "passed",
        "cart: shop.CartTest.rounds": "failed",
        "cart: shop.CartTest.later": "skipped",
        "cart: shop.CartTest.secondTry": "failed",
        "tax: shop.CartTest.adds": "passed",
    }, run.log
    assert run.counts.complete
    rounds = run.results["cart: shop.CartTest.rounds"]
    assert rounds.message == "expected:<11> but was:<10>"
    assert rounds.frames == ("cart/src/test/java/shop/CartTest.java:6",)
