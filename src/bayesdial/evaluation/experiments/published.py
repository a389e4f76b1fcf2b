"""The tables of Villa-Blanco, Bregoli, Bielza, Larrañaga and Stella, "Structure Learning Algorithms for
Multidimensional Continuous-Time Bayesian Network Classifiers"."""

# Table 2: the percentages of data sets where the first of a pair is better, worse and the same.
TABLE_2_PAIRS = [
    ("hc-bic", "hc-bde"),
    ("hc-bic", "tabu-bic"),
    ("ctpc", "hc-bic"),
    ("mb-ctpc", "ctpc"),
    ("hybrid-0", "hybrid-1"),
    ("hybrid-0", "hc-bic"),
    ("hybrid-0", "ctpc"),
]
TABLE_2 = {
    "global_accuracy": [
        (10.09, 5.74, 84.17), (0.93, 0.93, 98.15), (17.41, 42.31, 40.28), (1.48, 40.28, 58.24),
        (1.67, 0.09, 98.24), (7.96, 46.39, 45.65), (28.15, 37.69, 34.17),
    ],
    "mean_accuracy": [
        (9.81, 7.22, 82.96), (1.11, 0.93, 97.96), (21.94, 39.35, 38.70), (1.39, 40.93, 57.69),
        (1.76, 0.09, 98.15), (10.09, 45.74, 44.17), (25.65, 42.50, 31.85),
    ],
    "macro_f1": [
        (11.39, 7.22, 81.39), (0.93, 1.20, 97.87), (21.57, 41.76, 36.67), (2.50, 40.37, 57.13),
        (1.76, 0.09, 98.15), (20.09, 37.78, 42.13), (36.11, 33.33, 30.56),
    ],
    "global_brier": [
        (24.72, 18.70, 56.57), (4.72, 4.91, 90.37), (20.93, 60.09, 18.98), (19.07, 61.02, 19.91),
        (3.06, 2.59, 94.35), (8.98, 67.13, 23.89), (32.04, 50.19, 17.78),
    ],
    "cpu_seconds": [
        (32.78, 67.13, 0.09), (33.89, 65.93, 0.19), (99.44, 0.56, 0.00), (98.52, 1.48, 0.00),
        (36.67, 63.24, 0.09), (88.24, 11.76, 0.00), (3.80, 96.20, 0.00),
    ],
}  # fmt: skip

# Table 3: mean and standard deviation of the four metrics and of the learning seconds.
TABLE_3 = {
    "ctpc": [(0.9874, 0.0149), (0.9975, 0.0030), (0.9597, 0.0851), (0.0238, 0.0286), (256.9574, 8.4186)],
    "mb-ctpc": [(0.9590, 0.0403), (0.9917, 0.0081), (0.9546, 0.0792), (0.0675, 0.0665), (112.4594, 14.1150)],
}

# Table 4: the percentage of data sets where hybrid-0 beats ctpc on each of the four metrics,
# by the features' states and by whether the labels are binary.
TABLE_4 = {
    (2, True): (31.43, 25.71, 42.86, 40.0),
    (2, False): (80.0, 57.14, 74.29, 88.57),
    (4, True): (22.86, 17.14, 22.86, 17.14),
    (4, False): (68.57, 68.57, 68.57, 77.14),
    (6, True): (11.43, 11.43, 14.29, 25.71),
    (6, False): (42.86, 40.0, 37.14, 51.43),
}

# Each node's parents in the experiment of Figure 2. The paper omits them; a script of its Java tool has them.
FIGURE_2_GRAPH = {
    "X2": ["C3"],
    "X3": ["C4"],
    "X4": ["C1", "C4"],
    "X5": ["X2", "X10", "C3"],
    "X6": ["C2"],
    "X7": ["X4"],
    "X8": ["X1"],
    "X9": ["X1"],
    "X10": ["X2", "X6", "C1"],
    "C1": ["C4"],
    "C2": ["C1", "C4"],
    "C3": ["C1", "C2"],
}
