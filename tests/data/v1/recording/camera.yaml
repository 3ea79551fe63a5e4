image_width: 96
image_height: 64
camera_matrix: [80,0,47,0,81,32.5,0,0,1]
distortion_coefficients: [0.05,-0.02,0.001,0,0]
