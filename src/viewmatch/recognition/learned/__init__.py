"""The method `learned`: the default's stages, with a pretrained network as one more extractor and proposer."""
