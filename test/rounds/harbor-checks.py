"""Prints what Harbor's validator and models make of a job folder. They raise if a file doesn't fit."""

import json
import sys
from pathlib import Path

from harbor.metrics.mean import Mean
from harbor.models.job.config import JobConfig
from harbor.models.job.result import JobResult, JobStats
from harbor.models.trial.config import TrialConfig
from harbor.models.trial.result import TrialResult
from harbor.utils.trajectory_validator import TrajectoryValidator


def check(job):
    JobConfig.model_validate_json((job / "config.json").read_text())
    result = JobResult.model_validate_json((job / "result.json").read_text())
    trials = [TrialResult.model_validate_json(path.read_text()) for path in job.glob("*/result.json")]
    for path in job.glob("*/config.json"):
        TrialConfig.model_validate_json(path.read_text())

    faults = []
    for path in job.glob("*/agent/trajectory.json"):
        validator = TrajectoryValidator()
        validator.validate(path)
        faults.append(validator.errors)

    trials.sort(key=lambda trial: trial.trial_name)
    recounted = JobStats.from_trial_results(trials, n_total_trials=result.n_total_trials)
    for stats in recounted.evals.values():
        stats.metrics = [Mean().compute([trial.verifier_result.rewards for trial in trials if trial.reward_valid])]
    # As when it is saved and read, so that a reward of 1 and one of 1.0 print alike.
    recounted = JobStats.model_validate_json(recounted.model_dump_json())
    return {"faults": faults, "written": result.stats.model_dump(), "recounted": recounted.model_dump()}


print(json.dumps({job.name: check(job) for job in Path(sys.argv[1]).iterdir()}))
