from tests.support.invocations import change, finished_task


def running_task(stage):
    finished_task(stage)
    task = stage.replies["/_tasks/n:1"]["task"]
    ended = {"completed": True, "task": task, "response": {"total": 1, "canceled": "by user request"}}
    paths = list(stage.replies)
    stage.replies = {key: {"completed": False, "task": task} for key in paths}
    stage.effects = {f"{path}/_cancel": dict.fromkeys(paths, ended) for path in paths}


INVOCATION = change("{task}", running_task)
