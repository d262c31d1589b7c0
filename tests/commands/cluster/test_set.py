from tests.support.invocations import RATE, change, reset_cluster

INVOCATION = change(f"--setting {RATE}=41mb", reset_cluster, reset_cluster)
