"""What only logs show. These checks run on a period of the logs, which `health/from_logs.py` gives them."""
