"""ROS messages, from bags and from the CSV that ROS's tools make of them."""
