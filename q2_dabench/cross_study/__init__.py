"""Which taxa, and which methods, hold up across studies?"""
