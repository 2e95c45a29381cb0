package chrono

import "os"

func cycles() int64

func cyclesAreSteady() bool {
	source, err := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return err == nil && string(source) == "tsc\n"
}
