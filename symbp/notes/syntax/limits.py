"""How much the reader takes. Each limit is far above real use; past one, the answer is quick and says so."""

FILE_BYTES = 50_000_000  # a notebook with its pictures
TEXT_CHARACTERS = 2_000_000  # of one document, without a notebook's code and outputs
INPUT_FILES = 200  # reached by \input from one document
FORMULA_TOKENS = 50_000  # after macros are expanded
NESTING = 40  # braces, brackets, sums and functions inside one another
MACRO_TOKENS = 200_000  # produced by one call of a macro
DOCUMENT_MACRO_TOKENS = 1_000_000  # produced by all the calls in a document
SCRIPTS = 6  # and primes, on one base
DIGITS = 100  # of one number
