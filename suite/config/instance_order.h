#pragma once

#include <string>

#include "suite/layer.h"

namespace assay::suite {

// An order from a provider's own description of instance types: the JSON of 'aws ec2 describe-instance-types',
// 'az vm list-skus' or 'gcloud compute machine-types describe'. With an empty `name`, each type in the file
// becomes a kind of node. Throws InputError.
std::string order_text_for_instance_type(const std::string& file, const std::string& name);

}  // namespace assay::suite
