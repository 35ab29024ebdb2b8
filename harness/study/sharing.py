"""The callback that puts a study's records in MLflow, for teammates and for a lost ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.storage.bundles import bundle_study
from harness.study.assess import holdout_fingerprint
from harness.study.recorder import Recorder
from harness.study.session import Callback, Session


@dataclass
class Sharing(Callback):
    """Logs what `compare`, `report` and `promote` need, and pools the team's holdout uses."""

    recorder: Recorder

    @contextmanager
    def around_search(self, session: Session, limit: float) -> Iterator[None]:
        yield
        problem = session.study.problem
        if self.recorder.location.is_shared and len(problem.holdout):
            self.recorder.wait_until_open()
            from harness.tracking.shared import holdout_uses

            holdout = holdout_fingerprint(problem)
            for search, candidate in self.recorder.now(holdout_uses, holdout):
                session.store.ledger.count_holdout_use(holdout, search, candidate)

    def on_finish(self, session: Session) -> None:
        self.recorder.wait_until_open()
        from harness.tracking import shared

        study, final, later = session.study, session.study.final, self.recorder.later
        assert final
        if self.recorder.location.is_shared and study.holdout_predictions:
            holdout = holdout_fingerprint(study.problem)
            later(shared.log_holdout_uses, holdout, session.store.ledger.holdout_uses(holdout))
        if self.recorder.recorded_trials():  # the record of a larger budget stays
            return
        files = {shared.STUDY_FILE: bundle_study(study, session.store)}
        if study.experiment.log.table:
            files[shared.TABLE_FILE] = study.problem.X.to_parquet(index=False)
        later(shared.log_version_record, final.key, final.packed_as_scored)
        later(lambda runs: runs.log_files(study.links.run_id, files))
