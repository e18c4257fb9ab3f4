"""TFLite files with random weights and any shape, written without TensorFlow."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

OPERATORS = (schema.BuiltinOperator.CONV_2D, schema.BuiltinOperator.MAX_POOL_2D)


class Chain:
    def __init__(self, rows, columns, channels):
        self.random = np.random.default_rng(0)
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[0])
        codes = [schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code) for code in OPERATORS]
        self.model = schema.ModelT(3, codes, [self.graph], buffers=[schema.BufferT()])
        self.graph.outputs = [self._tensor([1, rows, columns, channels], [0.05], -128)]

    def convolve(self, count, kernel, strides, activation="NONE", largest=127, gain=1.0):
        """A gain of 1 roughly keeps the values' spread."""
        given = self.graph.tensors[self.graph.outputs[0]]
        shape = [count, *kernel, given.shape[3]]
        weights = self.random.integers(-largest, largest + 1, shape).astype(np.int8)
        scales = gain * self.random.uniform(1, 3, count) / (largest * np.sqrt(weights[0].size))
        biases = self.random.integers(-9 * largest, 9 * largest, count).astype(np.int32)
        constants = [
            self._tensor(shape, scales, 0, weights),
            self._tensor([count], scales * given.quantization.scale[0], 0, biases),
        ]
        options = schema.Conv2DOptionsT(
            fusedActivationFunction=getattr(schema.ActivationFunctionType, activation)
        )
        zero_point = int(self.random.integers(-60, 20))
        return self._operator(0, constants, options, kernel, strides, count, zero_point)

    def pool(self, kernel, strides):
        given = self.graph.tensors[self.graph.outputs[0]]
        options = schema.Pool2DOptionsT(filterHeight=kernel[0], filterWidth=kernel[1])
        return self._operator(
            1, [], options, kernel, strides, given.shape[3], given.quantization.zeroPoint[0]
        )

    def packed(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _operator(self, code, constants, options, kernel, strides, channels, zero_point):
        (given,) = self.graph.outputs
        size = (np.array(self.graph.tensors[given].shape[1:3]) - kernel) // strides + 1
        self.graph.outputs = [self._tensor([1, *size.tolist(), channels], [0.05], zero_point)]
        options.padding, (options.strideH, options.strideW) = schema.Padding.VALID, strides
        options_type = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.graph.operators.append(
            schema.OperatorT(code, [given, *constants], self.graph.outputs, options_type, options)
        )
        return self

    def _tensor(self, shape, scales, zero_point, data=None):
        quantisation = schema.QuantizationParametersT(
            scale=list(scales), zeroPoint=[zero_point] * len(scales)
        )
        tensor = schema.TensorT(shape, schema.TensorType.INT8, quantization=quantisation)
        if data is not None:
            tensor.type, tensor.buffer = (
                getattr(schema.TensorType, data.dtype.name.upper()),
                len(self.model.buffers),
            )
            self.model.buffers.append(schema.BufferT(data.ravel().view(np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1
