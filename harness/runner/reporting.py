"""The reporting stage."""

from harness.runner.session import Session


def attach_report(session: Session) -> None:
    """Write the study's page, and attach it to its MLflow run."""
