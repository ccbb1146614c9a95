"""How much of the variation between communities does each column explain?"""
