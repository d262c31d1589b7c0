"""A scripted solution for each task. It knows the request and its tools' results, and nothing of the scene."""
