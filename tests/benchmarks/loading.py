"""CPU time to find, read and parse a file, for each folder or archive given.

python -m tests.benchmarks.loading SOURCE...
"""

import sys
import time

from ccframe.inputs import iter_sources, load_source

if __name__ == "__main__":
    for path in sys.argv[1:]:
        load_source(next(iter_sources(path)), quiet=True)  # so that imports are not counted
        start = time.process_time()
        lengths = [len(protein) for file in iter_sources(path) for protein in load_source(file, quiet=True)]
        each = 1000 * (time.process_time() - start) / len(lengths)
        print(
            f"{path}: {len(lengths)} maps of {sum(lengths) / len(lengths):.0f} residues, {each:.2f} ms each"
        )
