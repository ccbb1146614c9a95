"""Which features differ in one study?"""
