"""A study's parent run, and the claim on it that keeps teammates from writing to it at once."""

from time import time

from mlflow import MlflowClient
from mlflow.entities import Run

from harness.search.study import Study
from harness.storage.locking import Holder, held_by, hold_if_free
from harness.tracking.connection import search_runs, set_tags

HOLDER, SEEN = "harness.holder", "harness.holder_seen"
SILENT_SECONDS = 120  # after which a holder on another machine counts as gone


class Parent:
    """A file lock guards a study within a store; this guards it between stores."""

    def __init__(self, client: MlflowClient, study: Study, holder: Holder) -> None:
        self._client, self._study, self._holder = client, study, holder
        found, self._began = self._first(), time()
        self.was_cut_short = found is not None and found.info.status != "FINISHED"
        self.found = found or self._create()  # as it was before this command
        self.run_id = self.found.info.run_id
        rival = _live_holder(self.found)
        if rival and rival.store != holder.store:
            raise held_by(rival)
        self._sign()
        client.update_run(self.run_id, "RUNNING")
        self._end_orphaned_runs()

    def renew(self) -> None:
        """Show that we are alive, unless a teammate took over while this machine slept."""
        if not self.is_ours():
            raise held_by(self._current_holder())
        self._sign()

    def end_time(self, repeated: bool) -> int:
        """Return an end, in milliseconds, that leaves the pauses between commands out of the run.

        Args:
            repeated: Whether this command only repeated a finished study, which adds no time.
        """
        return _last_active(self.found) + (0 if repeated else int(1000 * (time() - self._began)))

    def is_ours(self) -> bool:
        """Tell whether this process still holds the run."""
        return self._current_holder() == self._holder

    def _current_holder(self) -> Holder | None:
        return Holder.parse(self._client.get_run(self.run_id).data.tags.get(HOLDER, ""))

    def _signature(self) -> dict[str, str]:
        return {HOLDER: self._holder.as_text(), SEEN: str(int(time()))}

    def _sign(self) -> None:
        set_tags(self._client, self.run_id, self._signature())

    def _search(self, query: str) -> list[Run]:
        return list(search_runs(self._client, self._study.links.experiment_id, query))

    def _first(self) -> Run | None:
        runs = self._search(f"tags.`harness.study` = '{self._study.id}'")
        return min(runs, key=lambda run: (run.info.start_time, run.info.run_id), default=None)

    def _create(self) -> Run:
        study, tags = self._study, self._signature() | {"harness.study": self._study.id}
        ours = self._client.create_run(study.links.experiment_id, None, tags, study.optuna_name)
        first = self._first() or ours
        if first.info.run_id != ours.info.run_id:  # a teammate began at the same moment
            self._client.delete_run(ours.info.run_id)
        return first

    def _end_orphaned_runs(self) -> None:
        """End this store's killed studies, which stay RUNNING if no command continues them."""
        running, folder = "attributes.status = 'RUNNING'", self._study.store.ledger.folder
        for run in self._search(f"{running} and tags.`{HOLDER}` LIKE '%'"):
            holder = Holder.parse(run.data.tags[HOLDER])
            if not holder or holder.store != self._holder.store or _live_holder(run):
                continue
            with hold_if_free(folder, run.data.tags["harness.study"]) as free:
                if free:
                    below = f"tags.`mlflow.parentRunId` = '{run.info.run_id}'"
                    for child in self._search(f"{running} and {below}"):
                        self._client.delete_run(child.info.run_id)
                    self._client.set_terminated(run.info.run_id, "KILLED", _last_active(run))


def _last_active(run: Run) -> int:
    """Return when a run ended or, if it never did, was last seen alive; in milliseconds."""
    return run.info.end_time or max(run.info.start_time, 1000 * int(run.data.tags.get(SEEN, 0)))


def _live_holder(run: Run) -> Holder | None:
    holder = Holder.parse(run.data.tags.get(HOLDER, ""))
    if holder is None or run.info.status != "RUNNING":
        return None
    alive = holder.is_alive()
    if alive is None:
        alive = time() - int(run.data.tags.get(SEEN, 0)) < SILENT_SECONDS
    return holder if alive else None
