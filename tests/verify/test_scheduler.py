from threading import Barrier, Event

from tm.model.errors import CancelledError
from tm.model.run import Run, Verdict, VerdictCause
from tm.verify.scheduler import PlannedRun, Scheduler


def run(verdict, cause):
    return Run(verdict=verdict, cause=cause)


def test_a_timeout_under_load_is_retried_alone_and_never_recorded():
    together, busy, recorded = Barrier(2), Event(), []

    def slow_in_company(cancel):
        if not recorded and not together.broken:
            together.wait(10)
            together.abort()
        return (
            run(Verdict.ERROR, VerdictCause.TIMEOUT)
            if busy.is_set()
            else run(Verdict.PASS, VerdictCause.PASSED)
        )

    def company(cancel):
        busy.set()
        try:
            together.wait(10)
        finally:
            cancel.wait(10)
            busy.clear()
        raise CancelledError

    pool = Scheduler(2, Event())
    result = pool.result(
        PlannedRun("slow", slow_in_company, recorded.append), [PlannedRun("other", company, recorded.append)]
    )
    pool.close()
    assert recorded == [result] == [run(Verdict.PASS, VerdictCause.PASSED)]
