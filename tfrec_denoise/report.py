"""`python -m tfrec_denoise.report`"""

from tfrec_denoise.cli import run_verb

if __name__ == "__main__":
    run_verb("report")
