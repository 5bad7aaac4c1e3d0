"""Prints how Harbor reads each task in a folder, or null for one that it refuses."""

import json
import sys
from pathlib import Path

from harbor.models.task.task import Task


def read(folder):
    try:
        task = Task(folder)
    except (ValueError, OSError):
        return None
    environment = task.config.environment
    tests = task.paths.tests_dir
    uploaded = task.file_filter.select(tests).relative_paths
    return {
        "name": task.name,
        "instruction": task.instruction,
        "agent": [task.config.agent.timeout_sec, task.config.agent.user and str(task.config.agent.user)],
        "verifier": task.config.verifier.timeout_sec,
        "image": environment.docker_image,
        "limits": [environment.cpus or None, environment.memory_mb or None, environment.build_timeout_sec],
        "network": environment.network_mode == "public",
        "tests": sorted(path.as_posix() for path in uploaded),
    }


print(json.dumps({folder.name: read(folder) for folder in Path(sys.argv[1]).iterdir() if folder.is_dir()}))
