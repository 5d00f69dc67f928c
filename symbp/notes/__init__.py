"""Reading notes: file, math spans, syntax trees, meaning, steps."""
