"""What a fit returns: immutable values that answer questions, with no scikit-learn in them."""
