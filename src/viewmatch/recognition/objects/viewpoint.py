def estimate_pose(memory, view, subject, placing, exclude):
    return view.pose
