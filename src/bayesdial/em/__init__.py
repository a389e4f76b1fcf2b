"""When to stop expectation-maximisation (EM), and how to speed it up. Knows no model."""
