"""JUnit XML that a command writes."""

import os

import pytest

from dispatch_core.evidence.recording import outcome_of
from harness.machine import need

REPORT = """\ufeff<?xml version="1.0" encoding="UTF-8"?>\r
<testsuites><testsuite name="outer">
  <testcase classname="calc.CalcTest" name="adds"/>
  <testcase classname="calc.CalcTest" name="adds"><failure message="3 is not 4">at line 7</failure></testcase>
  <testsuite name="inner">
    <testcase name="needs a server" file="checks/server.sh"><skipped message="no server"/></testcase>
    <testcase name="crashes"><error/></testcase>
  </testsuite>
</testsuite></testsuites>
"""
DEBIAN_PACKAGES = "/usr/share/maven-repo"
POM = """
    <project>
      <modelVersion>4.0.0</modelVersion>
      <groupId>example</groupId><artifactId>calc</artifactId><version>1</version>
      <properties><maven.compiler.release>11</maven.compiler.release></properties>
      <dependencies><dependency>
        <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
      </dependency></dependencies>
      <build><plugins>
        <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
        <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
        <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
      </plugins></build>
    </project>
"""


def test_a_report_that_the_command_writes_is_read(project):
    project.write({"template": REPORT, "src/calc/CalcTest.java": ""})
    for _ in range(2):  # the second run writes over the first one's report
        ran = project.record("mkdir -p out && cp template out/Report.XML")
        assert ran.statuses == {
            "calc.CalcTest.adds": "passed",
            "calc.CalcTest.adds #2": "failed",
            "outer.inner.needs a server": "skipped",
            "outer.inner.crashes": "failed",
        }
    assert ran.tests["calc.CalcTest.adds #2"].message == "3 is not 4\nat line 7"
    assert ran.tests["calc.CalcTest.adds"].file == "src/calc/CalcTest.java"
    skipped = ran.tests["outer.inner.needs a server"]
    assert (skipped.message, skipped.file) == ("no server", "checks/server.sh")


@pytest.mark.parametrize(
    "command",
    [
        "true",
        "cp old.xml copy.xml",
        "ln -s template link.xml; mkfifo pipe.xml",
        "mkdir node_modules; head -c -1 template > node_modules/report.xml",
        "head -c 200 template > cut.xml",
    ],
)
def test_what_this_run_did_not_report_is_not_read(project, command):
    project.write({"old.xml": REPORT, "template": REPORT})
    assert project.record(command).reports == []


def test_a_report_is_counted_once_and_beside_a_known_runner(project):
    project.write({"template": REPORT, "test_it.py": "def test_a(): pass"})
    ran = project.record("pytest --junitxml=own.xml; cp template a.xml; cp template b.xml")
    assert [(report.runner, len(report.tests)) for report in ran.reports] == [("pytest", 1), ("junit", 4)]


def test_a_report_of_no_test_is_an_empty_report(project):
    assert [report.tests for report in project.record("echo '<testsuite/>' > report.xml").reports] == [[]]


def test_maven_reports_chooses_and_tells_what_did_not_compile(project):
    need("mvn")
    if not (os.path.isdir(f"{DEBIAN_PACKAGES}/org/apache/maven/surefire") or os.environ.get("CI")):
        pytest.skip("Debian's Maven plugins are not installed")
    project.env["MAVEN_OPTS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # starts sooner
    maven = f"mvn --quiet --offline -Dmaven.repo.local={DEBIAN_PACKAGES} test"

    def write_test(name, body):
        source = f"package calc; public class {name} {{ @org.junit.Test public void works() {{ {body} }} }}"
        project.write({f"src/test/java/calc/{name}.java": source})

    project.write({"pom.xml": POM})
    write_test("GoodTest", "")
    write_test("BadTest", "org.junit.Assert.fail();")
    ran = project.record(maven)
    assert ran.statuses == {"calc.GoodTest.works": "passed", "calc.BadTest.works": "failed"}
    good = ran.tests["calc.GoodTest.works"]
    assert project.record(maven, tests=[good]).statuses == {good.name: "passed"}

    write_test("NewTest", "missing();")
    unbuilt = outcome_of(good, project.record(maven).reports)
    assert unbuilt.lacks_name and "cannot find symbol" in unbuilt.message
