"""The recipes for job runners pass their tools' own checks."""

import subprocess

import kubernetes_validate
import pytest
import yaml
from markdown_it import MarkdownIt

from tests.support import PROJECT, program


def recipe(mark):
    tokens = MarkdownIt().parse((PROJECT / "docs/homes.md").read_text())
    [found] = [it.content for it in tokens if it.info == "yaml" and mark in it.content]
    return found


def test_the_workflow_passes_actionlint():
    words = [program("actionlint"), "-"]
    done = subprocess.run(
        words, input=recipe("runs-on"), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")


def test_the_job_fits_the_schema_of_kubernetes():
    job = yaml.safe_load(recipe("kind: Job"))
    kubernetes_validate.validate(job, "1.31", strict=True)
    job["spec"]["paralelism"] = 3
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(job, "1.31", strict=True)
