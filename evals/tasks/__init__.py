"""The tasks, with those of one scene together. A judge yields what is wrong, so a right attempt yields nothing."""

from evals.tasks import changes, incidents, questions

TASKS = {task.name: task for task in (*questions.TASKS, *changes.TASKS, *incidents.TASKS)}
