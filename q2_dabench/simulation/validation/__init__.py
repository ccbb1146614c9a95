"""How alike are simulated tables and their templates?"""
