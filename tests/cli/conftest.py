from photo_folder import folder, furnished  # noqa: F401
