"""The mathematics of continuous-time Markov chains. It works on matrices of rates, and knows no model."""
