"""Pictures and the report of a mixture of types of sequence."""
