"""Which features differ in absolute abundance?"""
