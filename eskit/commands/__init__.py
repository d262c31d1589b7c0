"""A folder for each noun and a file for each verb: `index/retire.py` is `eskit index retire`."""
