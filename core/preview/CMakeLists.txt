sonoloom_layer(preview USES batch measure)
