# An AWS ingress rule may open only the web's ports to the whole internet.
package no_open_ports

deny contains message if {
	some resource in input.resource_changes
	resource.type == "aws_vpc_security_group_ingress_rule"
	resource.change.actions != ["no-op"]
	rule := resource.change.after
	some key in ["cidr_ipv4", "cidr_ipv6"]
	rule[key] in {"0.0.0.0/0", "::/0"}
	not is_web(rule)
	message := sprintf("%s opens more than ports 80 and 443 to everyone", [resource.address])
}

is_web(rule) if {
	rule.from_port == rule.to_port
	rule.from_port in {80, 443}
}
