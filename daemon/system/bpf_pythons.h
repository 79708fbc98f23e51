// The maps of module/bpf/python.h.
#pragma once

#include "daemon/records/record_source.h"
#include "daemon/system/bpf_object.h"

#include <bpf/bpf.h>

namespace op {

class BpfPythons : public KernelPythons {
public:
    explicit BpfPythons(const BpfObject& object) : object_(&object) {}

    void watch(std::uint64_t program, const opkin_python& python) override {
        if (python.first_interpreter != 0) {
            bpf_map_update_elem(object_->map_fd("pythons"), &program, &python, BPF_ANY);
        } else {
            bpf_map_delete_elem(object_->map_fd("pythons"), &program);
        }
    }

    void forget_code() override {
        object_->set_value("python_memo", std::make_unique<opkin_python_memo>().get());
    }

private:
    const BpfObject* object_;
};

}  // namespace op
