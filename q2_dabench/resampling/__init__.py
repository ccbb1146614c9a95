"""How do the methods behave on this study: false positives, power and replicability?"""
