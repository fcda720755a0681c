"""Documents as typed blocks: parsers for each format, and sentence segmentation."""
