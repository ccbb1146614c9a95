"""Does absolute abundance predict a host variable better than relative abundance?"""
