#include "rowtree/consumers/to_device.h"

#include "bindings/api/cursor.h"
#include "bindings/convert/objects.h"
#include "bindings/module.h"

namespace rowtree::python {
namespace {

template <typename T>
py::dict DictOf(Table<T> table, const auto& convert) {
  py::dict dict;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    dict[py::str(table.names[i])] = convert(std::move(table.columns[i]));
  }
  return dict;
}

py::object ExportDeviceColumn(const DeviceColumn& column) {
  const py::object array = py::cast(DeviceArray{column.type, column.memory});
  return column.offsets ? MakeRagged(array, py::cast(*column.offsets)) : array;
}

class DeviceQueue : public Cursor<DeviceQueue, ToDevice> {
 public:
  DeviceQueue(NodePtr root, int64_t epochs, int64_t start_epoch, const std::string& device,
              int64_t depth)
      : device_(Unwrap(ParseDeviceName(device))), depth_(depth) {
    Check(Open(std::move(root), epochs, start_epoch));
    Check(Blocking([&] { return consumer().ValidateParams(); }));
  }

  std::unique_ptr<ToDevice> Make(int64_t epochs, int64_t start_epoch) const {
    return std::make_unique<ToDevice>(epochs, device_, depth_, start_epoch);
  }

  py::object Next(const py::handle& self, bool within_epoch) {
    const Turn turn(this);
    CheckFailed(self);
    DeviceBatch batch;
    do {
      if (finished() && !closing()) return {};
      Fetch(self, &batch);
      if (MustWarn()) WarnBefore(self, &batch);
    } while (batch.columns.empty() && !within_epoch);
    if (batch.columns.empty()) return {};
    return DictOf(std::move(batch), ExportDeviceColumn);
  }

  // Finding the queue stopped, say, does not end it.
  bool Lasts(const Status& /*failure*/) const { return consumer().failed(); }
  void DropRows() {}

  // These take no turn, since a reader may be waiting for them.
  Status Stop() { return Peek()->Stop(); }
  Status Continue() { return Peek()->Continue(); }

 private:
  void WarnBefore(const py::handle& self, DeviceBatch* batch) {
    if (batch->columns.empty()) return Warn(self);
    consumer().PutBack(std::move(*batch));
    Warn(self);
    Fetch(self, batch);
  }

  DeviceName device_;
  int64_t depth_;
};

py::dict DataInfo(const py::object& self) {
  Table<ValueType> info;
  DeviceQueue::Call(self, [&](ToDevice& queue) { return queue.GetDataInfo(&info); });
  return DictOf(std::move(info), [](const ValueType& type) {
    return py::make_tuple(type.dtype, py::tuple(py::cast(type.shape)));
  });
}

}  // namespace

void BindToDevice(py::module_& module) {
  DeviceQueue::Bind(module, "ToDevice")
      .def(py::init<NodePtr, int64_t, int64_t, const std::string&, int64_t>())
      .def("_send", [](const py::object& self) { DeviceQueue::Call(self, &ToDevice::Send); })
      .def("_stop", &DeviceQueue::Stop)
      .def("_continue", &DeviceQueue::Continue)
      .def("_data_info", DataInfo);
}

}  // namespace rowtree::python
