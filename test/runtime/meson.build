sources = files('simulation_test.cpp')
