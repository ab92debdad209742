"""`python -m tfrec_denoise VERB`"""

import sys

from tfrec_denoise.cli import main

if __name__ == "__main__":
    sys.exit(main())
