"""Speed and accuracy, each figure beside a peer from the same run or beside a published one."""
