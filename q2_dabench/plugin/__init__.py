"""The QIIME 2 plugin: the only code that imports qiime2."""
