"""What the tests share: the table of cases, inputs, layouts and comparisons."""
