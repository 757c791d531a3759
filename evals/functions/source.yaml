# HumanEval, by Mark Chen and colleagues at OpenAI ("Evaluating Large Language Models Trained on Code", 2021), MIT licence.
# Only its data file is read, at run time.
name: human-eval
version: 1.0.3
sha256: 03ee63d3fbbb6fecbc5dfae58381fc655004ad86caafeb141ca2169c63648766
problems: human_eval/data/HumanEval.jsonl.gz
