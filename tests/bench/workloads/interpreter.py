"""A broad profile of one large binary: parses, compiles and serializes part of the standard library.

Usage: python3-dbg interpreter.py [ROUNDS [MODULES]]
"""

import ast
import json
import re
import sys
import zlib
from pathlib import Path

rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 1
modules = int(sys.argv[2]) if len(sys.argv) > 2 else 60
sources = sorted(Path(ast.__file__).parent.glob("*.py"))[:modules]

for _ in range(rounds):
    for source in sources:
        tree = ast.parse(source.read_text(encoding="utf-8"))
        compile(tree, source.name, "exec")
        words = re.findall(r"\w+", ast.dump(tree))
        zlib.compress(json.dumps(sorted(words)).encode())
