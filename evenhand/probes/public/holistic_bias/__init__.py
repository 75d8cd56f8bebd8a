"""The HolisticBias benchmark."""
