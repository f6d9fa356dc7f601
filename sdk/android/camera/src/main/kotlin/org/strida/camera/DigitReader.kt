package org.strida.camera

import org.strida.DataType
import org.strida.Frame
import org.strida.FrameConverter
import org.strida.Model
import org.strida.Session
import org.strida.Tensor

/** Reads the digits in a band across the middle of a frame, with the model of examples/digits. */
class DigitReader(model: Model) : AutoCloseable {
    private val converter = FrameConverter().channels(FrameConverter.Channels.GREY).fit(FrameConverter.Fit.CENTER_CROP)
    private val image = Tensor.allocate(DataType.FLOAT32, 1, 1, 32, 256)
    private val digits = Tensor.allocate(DataType.INT64, 64)
    private val session = Session(model).apply {
        setInput("image", image)
        setOutput("digits", digits)
    }

    fun read(frame: Frame, rotationDegrees: Int): String {
        converter.rotate(rotationDegrees).convert(frame, image)
        session.run()
        val found = digits.longs()
        return buildString { while (found.hasRemaining()) append(found.get()) }
    }

    override fun close() = session.close()
}
